description: tape. `pass` and `fail` count assertions, and the names are those of tests
extends: node-test
program: tape
command: tape 'test/**/*.js'
# A test is a comment and the assertions below it. Their own messages may differ from run to run.
passed: '^# (.+)\n(?=(?:(?!# |not ok |1\.\.).*\n)*+(?:# |1\.\.))(?=ok )'
failed: '^# (.+)\n(?=(?:(?!# |not ok |1\.\.).*\n)*+not ok (?!.* # (?i:todo)))'
settings: {uses: [node-test]}
detect:
  language: javascript
  name: tape
  call: tape
  program: tape
recipes:
  coverage: &run
    measure:
      command: '{{coverage}} {{ships}} tape {{arguments}}'
  tests: *run
