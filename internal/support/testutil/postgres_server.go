package testutil

// StartPostgresScript is a bash script that starts a PostgreSQL server on the loopback interface, with its data in $PGDATA.
// Run it only in a sandbox. It finds the programs in the directories that the environment probe searches.
const StartPostgresScript = `set -e
for directory in /usr/local/pgsql/bin /usr/pgsql-*/bin /usr/lib/postgresql/*/bin; do PATH=$directory:$PATH; done
initdb --no-sync --auth=trust >/dev/null
pg_ctl start --wait --timeout=300 --options="-k /tmp -c fsync=off"
`
