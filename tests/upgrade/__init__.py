"""What each release stored in Redis, and gave out, works with this build.

recordings/   for each release and key layout: its keys, what it gave out and what it answered
record        makes those of one release; nothing else needs git history or an old program
scene         what the recorder asks of a release, with board_scene and queue_scene
snapshot      Redis's keys to JSON and back
conftest      opens a recording with this build, at the moment when it was made

The tests use the HTTP API alone, so that they hold whatever this build makes of the keys.
To add a release, after `make test-programs`:

    PYTHONPATH=tests /usr/bin/python3 -m upgrade.record COMMIT
"""
