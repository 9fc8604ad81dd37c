description: tape. `pass` and `fail` count assertions, and a skipped one passes
extends: node-test
program: tape
command: tape 'test/**/*.js'
patterns:
  fail: {pattern: '^# pass +\d+\n(?:# (?:skip|todo) +\d+\n){0,2}# fail +(\d+)$', pick: last, default: 0}
# A test is a comment and the assertions below it. Their own messages may differ from run to run.
# What t.comment() prints looks like a test's name, so a name ends before a time or a long number.
passed: |-
  (?x) ^\#\ ((?:(?!\d[\d.]*\ ?ms\b|\d{5}).)++) .*\n
  (?=(?:(?!\#\ |1\.\.).*\n)*?ok\ (?!.*\ \#\ (?:SKIP|TODO)))
  (?!(?:(?!\#\ |1\.\.).*\n)*?not\ ok\ (?!.*\ \#\ TODO))
failed: |-
  (?x) ^\#\ ((?:(?!\d[\d.]*\ ?ms\b|\d{5}).)++) .*\n
  (?=(?:(?!\#\ |1\.\.).*\n)*?not\ ok\ (?!.*\ \#\ TODO))
reject:
  - pattern: '\btape: (?:command )?not found$|^Error: spawn tape ENOENT'
    means: tape is not installed
    missing: {npm: tape}
  - pattern: '^not ok \d+ test exited without ending.*\n(?:  .*\n)*+\n1\.\.'
    means: the process ended in the middle of a test. Look for process.exit(), or a test that never ends
  - pattern: '^# tests \d+$(?s:.*?)^# tests \d+$'
    means: there are two sets of totals, and one would hide the other. Run tape once, and let no test print totals
findings: [fail]
settings: {uses: [node-test]}
detect:
  language: javascript
  name: tape
  call: tape
  program: tape
  valued: '-[ri]|--(?:require|ignore|ignore-pattern)'
recipes:
  coverage: &run
    measure:
      command: '{{coverage}} {{ships}} tape {{arguments}}'
      only: if [ $# = 0 ]; then tape {{arguments}}; else tape {{options}} "$@"; fi
  tests: *run
