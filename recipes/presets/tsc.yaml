description: TypeScript's compiler, as a type checker
program: '(?:vue-)?tsc|tsgo'
# Without --build, a tsconfig.json that only lists references checks nothing and passes.
# awk turns the list of files into a count of the project's own.
command: |-
  grep -Eqs '"(files|include)": *\[ *\]' tsconfig.json && grep -q '"references"' tsconfig.json && set -- --build --force
  out=$(npx --no-install tsc "$@" --noEmit --pretty false --listFiles)
  code=$?
  printf '%s\n' "$out" | awk '/^\// {n += !/\/node_modules\//; next} {print} END {print "Project files: " n + 0}'
  exit $code
patterns:  # a clean run prints nothing
  errors:
    # Only --pretty prints a total, and its code frames can quote anything.
    - {pattern: '^Found (\d+) errors?(?:\.$| in )', pick: sum}
    - {pattern: '^\S.*?(?:\(\d+,\d+\):|:\d+:\d+ -) error TS\d+: ', pick: count}
  files: {pattern: '^Project files: (\d+)$', pick: last}
reject:
  - pattern: '^npm (?:error|ERR!) npx canceled due to missing packages.*"tsc@|This is not the tsc command you are looking for|\btsc: (?:command )?not found$'
    means: TypeScript is not installed
    missing: {npm: typescript}
  - pattern: '^tsc: The TypeScript Compiler'
    means: there is no tsconfig.json here. Start from the folder that has one, or create one with `npx tsc --init`
  - pattern: '^(?!\d+ )(?>\S.*?error TS)(?:6305|6310): '
    means: these projects need each other's output. Use `npx tsc --build` as the command
  - pattern: '^error TS\d+: |^[^\s:]++(?<=\.json(?:\(\d+,\d+\))?):(?:\d+:\d+ -)? error TS\d+: |^npm (?:error|ERR!) Missing script'
    means: an error in the project's setup can keep tsc from checking types. Mend tsconfig.json, or install what it names
  # The codes that the scanner and parser give. Other codes below 2000 come from the checker, and hide nothing.
  - pattern: |-
      (?x) ^(?!\d+\ ) (?>\S.*?(?:\(\d+,\d+\):|:\d+:\d+\ -)\ error\ TS)
      (?: 100[2357] | 101[0-2] | 1034 | 106[89] | 1084 | 1109 | 1110 | 112[14-9] | 113[0-24-9] | 114[024-6] | 116[01]
        | 117[7-9] | 118[015] | 119[89] | 1209 | 1228 | 1260 | 135[1-379] | 138[125-9] | 1390 | 143[3-9] | 144[0-3]
        | 1453 | 147[278] | 148[6-9] | 1490 | 2427 | 245[78] | 2657 | 2754 | 28[01]9 | 618[89]
        | 800[2-689] | 801[0-367] | 803[78] | 1700[2678] | 1701[45] | 17021 | 18009 | 18016 | 1802[69] | 18030 ):
    means: tsc could not parse a file, and then it checks no types at all. Mend the file, or exclude it in tsconfig.json
  - pattern: '^Project files: 0$'
    means: tsc checked nothing. Check `files` and `include` in tsconfig.json
exit_codes: [0, 1, 2]
findings: [errors]
extent: [files]
noise: none
settings:
  files: [tsconfig*.json, jsconfig.json]
  parts: [package.json bin.tsc]
  options: [-p, --project]
  sees: ['*.ts', '*.[cm]ts', '*.tsx', '*.vue', '!.*', '!*.d.ts', '!node_modules/']
detect:
  language: javascript
  name: TypeScript
  call: (?:(?:vue-)?tsc|tsgo)(?= .*--noEmit)
  settings: [tsconfig.json]
  enforced_by: 'tsc(?: -b| --build)?$|vitest .*--typecheck(?![.=])'
  program: tsc
  valued: '-p|--project'
  drop: '-[bw]|--(?:build|watch|noEmit|pretty)'
recipes:
  types:
    measure:
      command: |-
        grep -Eqs '"(files|include)": *\[ *\]' tsconfig.json && grep -q '"references"' tsconfig.json && set -- --build --force
        out=$({{program}} "$@" {{arguments}} --noEmit --pretty false --listFiles)
        code=$?
        printf '%s\n' "$out" | awk '/^\// {n += !/\/node_modules\//; next} {print} END {print "Project files: " n + 0}'
        exit $code
    protect: [tsconfig*.json]
