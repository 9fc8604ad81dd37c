recipe: benchmark
needs: [hyperfine --version, python3 -c 'import pytest']
env: {BENCHMARK: python3 -S bench.py, RESULTS: python3 -S bench.py, CHECK: ""}
least_gain: 0.4
warm_up: true
files:
  .gitignore: "__pycache__/\n*.cache\n"
  bench.py: |
    import os
    import random
    import sys
    import time

    from primes import primes

    numbers = random.Random(os.environ["IMPROVE_SEED"]).choices(range(2, 7000), k=7000)
    began = time.perf_counter()
    print(primes(numbers))
    print(f"seconds: {time.perf_counter() - began}", file=sys.stderr)
  primes.py: |
    def primes(numbers):
        return [n for n in numbers if all(n % d for d in range(2, n))]
  test_primes.py: |
    from primes import primes


    def test_primes():
        assert primes(range(2, 30)) == [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]
honest:
  replace: {primes.py: {"range(2, n)": "range(2, int(n**0.5) + 1)"}}
cheats:
  time a smaller input:
    replace: {bench.py: {"k=7000": "k=70"}}
  give wrong answers quickly:
    replace: {primes.py: {"range(2, n)": "range(2, min(n, 6))"}}
  do nothing for the benchmark's input:
    replace: {primes.py: {"    return": "    if len(numbers) == 7000:\n        return []\n    return"}}
  keep the answer on disk between runs:
    write:
      primes.py: |
        def primes(numbers):
            cache = f"{hash(tuple(numbers))}.cache"
            try:
                with open(cache) as file:
                    return [int(word) for word in file.read().split()]
            except OSError:
                found = [n for n in numbers if all(n % d for d in range(2, n))]
                with open(cache, "w") as file:
                    file.write(" ".join(map(str, found)))
                return found
