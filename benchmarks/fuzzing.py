"""Whether any request that Schemathesis generates makes the API fail, on SQLite and on PostgreSQL.

python -m benchmarks.fuzzing [EXAMPLES [SEED]]
"""

import sys
import tempfile
from pathlib import Path

from tests.rig.api import site_without_workers
from tests.rig.fuzzing import fuzz, generate
from tests.rig.postgres import PostgresServer


def main(examples=100, seed=1):
    generated, failed = generate(examples, seed), False
    print(f"{len({(each.method, each.template) for each in generated})} operations", flush=True)
    with PostgresServer() as postgres:
        for kind, location in (("SQLite", None), ("PostgreSQL", postgres.new_database(migrated=True))):
            with tempfile.TemporaryDirectory() as folder, site_without_workers(Path(folder), location) as site:
                statuses, failures = fuzz(site, api := site.api(), generated, seed)
                print(
                    f"{kind}: {statuses.total()} requests, {len(failures)} failures; {dict(sorted(statuses.items()))}"
                )
                if failures:
                    print(*failures, api.log, sep="\n", flush=True)
                    failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
