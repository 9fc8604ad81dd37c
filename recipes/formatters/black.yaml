command: black {{options}}
suffixes: [py, pyi]
detect:
  language: python
  name: Black
  hooks: [black, black-jupyter]
  call: black
  actions: ['psf/black black {options} {src}']
  package: black
  program: black
  valued: '-[ltW]|--(?:config|line-length|target-version|include|(?:extend-|force-)?exclude|required-version|workers|enable-unstable-feature)'
  drop: '-[qv]|--(?:check|diff|color|quiet|verbose)'
  supplied: true
