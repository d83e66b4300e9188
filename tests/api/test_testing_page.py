"""The examples in testing.md, which become tests of this module."""

from harness.manual import examples

exec(*examples("testing.md", "python"))
