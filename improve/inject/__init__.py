"""Code that runs in the measured project's Python, which may be as old as 3.8 and cannot import improve."""
