description: basedpyright's type errors
extends: pyright
program: basedpyright
command: basedpyright --stats
settings:
  files: [pyrightconfig.json, .basedpyright/baseline.json]
  parts: [pyproject.toml tool.basedpyright tool.pyright]
  options: [-p, --project]
  sees: ['*.py', '!.*', '!node_modules/']
detect:
  language: python
  name: basedpyright
  call: basedpyright(?!.*--verifytypes)
  settings: [pyproject.toml tool.basedpyright]
  package: basedpyright
  program: basedpyright
  valued: '-[ptv]|--(?:project|pythonversion|pythonplatform|pythonpath|level|threads|gitlabcodequality)'
  drop: '-w|--(?:outputjson|watch|stats|verbose|threads|writebaseline|gitlabcodequality)'
  fails_on_warnings: --warnings\b
recipes:
  types:
    measure:
      command: basedpyright --stats {{arguments}}
    protect: [pyrightconfig.json, .basedpyright/]
