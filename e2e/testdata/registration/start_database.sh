set -e
initdb --pgdata=/tmp/data --no-sync --no-locale >/dev/null
pg_ctl start --silent --pgdata=/tmp/data --log=/tmp/database.log --options='-c fsync=off -k /tmp'
