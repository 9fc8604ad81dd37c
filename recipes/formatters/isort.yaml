command: isort --filter-files {{options}}
suffixes: [py, pyi]
protect: [.isort.cfg]
detect:
  language: python
  name: isort
  order: 2  # before the formatters of whole files
  hooks: [isort]
  call: isort
  actions: ['isort/isort-action isort {configuration} {sort-paths}']
  package: isort
  program: isort
  valued: '-[alwmpos]|--(?:profile|settings(?:-path|-file)?|sp|src(?:-path)?|line-(?:length|width)|multi-line|project|thirdparty|add-import|py|python-version|(?:extend-)?skip(?:-glob)?|sg)'
  drop: '-[cqv]|-df|--(?:check(?:-only)?|diff|df|color|quiet|verbose|filter-files)'
  supplied: true
