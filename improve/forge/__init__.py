"""From a run to a pull request, and from an open pull request to the next run."""
