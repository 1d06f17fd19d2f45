"""The daemon, which serves mail servers over the milter and spamd protocols.

A `supervisor` process opens the sockets and forks several workers and one learner. A `worker` reads
its clients' bytes into a protocol (`milter`, `spamd` or `scrape`), which turns them into `events`
and touches no socket. The `handler` carries those out: it classifies at once, and puts a request to
learn on the `lesson_queue`. The supervisor's `dispatcher` passes such lessons one at a time to the
`learner`, the only process that writes to the model, and answers the client.
"""
