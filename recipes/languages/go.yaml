# The recipe keys that all of Go's tools share, by job.
coverage:
  scope: &tests ['*_test.go', testdata/]
lint:
  goal: errors == 0
tests:
  protect: *tests
