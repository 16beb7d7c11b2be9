"""Runs one of CPython's test modules, and prints a line for each test as `go test -v` does."""
import os, sys, unittest

out = os.fdopen(os.dup(1), "w", buffering=1)


class Result(unittest.TestResult):
    def addSuccess(self, test):
        print(f"\n--- PASS: {test.id()} (", file=out)

    def addSkip(self, test, reason):
        print(f"\n--- SKIP: {test.id()} ({reason})", file=out)

    def addError(self, test, error):
        print(f"\n--- FAIL: {test.id()} ({error[1]!r:.300})", file=out)

    addFailure = addError

    def addSubTest(self, test, part, error):
        if error:
            self.addError(test, error)


unittest.defaultTestLoader.loadTestsFromName("test." + sys.argv[1]).run(Result())
