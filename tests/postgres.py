"""A real PostgreSQL server for tests and benchmarks, on loopback, from the programs in TEST_POSTGRES_BIN."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg

from memory.store.postgres.connection import Connection
from memory.store.postgres.migrate import migrate
from tests.support import free_port

PROGRAMS = os.environ.get("TEST_POSTGRES_BIN")
MISSING = "needs PostgreSQL with pgvector: set TEST_POSTGRES_BIN to the folder of its programs (see scripts/postgres)"
PASSWORD = "pw-7c1e4a90b3"
# PostgreSQL refuses to run as root.
_AS = {"user": "nobody", "group": 65534, "extra_groups": []} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


class Server:
    """The bot's user is no superuser, and the databases sort by a language's rules, as an operator's would."""

    def __init__(self, folder, *, durable, options=()):
        self.folder = folder
        self.port = free_port()
        self._options = [*([] if durable else ["--fsync=off", "--shared_buffers=64MB"]), *options]
        self._process = None

    def create(self):
        if _AS:
            shutil.chown(self.folder, _AS["user"])
        command = [f"{PROGRAMS}/initdb", "-D", self.folder, "-U", "postgres", "--no-sync", "-E", "UTF8", "--locale=C"]
        command += ["--auth=trust", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, **_AS)
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder / "pg_hba.conf").write_text(rules)
        self.start()
        # Few rounds, since tests connect thousands of times.
        self.run("SET scram_iterations = 1", f"CREATE USER bot PASSWORD '{PASSWORD}'", "CREATE DATABASE blank")
        self.run("CREATE EXTENSION vector", database="blank")
        self.run("CREATE DATABASE migrated OWNER bot TEMPLATE blank")
        with closing(Connection(self.url("migrated"))) as db:
            migrate(db, "migrated")

    def start(self):
        command = [f"{PROGRAMS}/postgres", "-D", self.folder, "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        with (self.folder / "server.log").open("a") as log:
            self._process = subprocess.Popen([*command, *self._options], stdout=log, stderr=log, cwd=self.folder, **_AS)
        while self._process.poll() is None:
            with suppress(psycopg.OperationalError):
                return self.run()
            time.sleep(0.05)
        raise RuntimeError((self.folder / "server.log").read_text()[-2000:])

    def stop(self):
        """Stop at once, as in a crash: the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def kill(self):
        """Send SIGKILL to all of the server's processes, each of which has a process group of its own."""
        pid = self._process.pid
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        children = [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        for child in children:
            os.kill(child, signal.SIGKILL)
        # A new server does not start while any of them still has the old one's memory.
        while any(Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] != "Z" for child in children):
            time.sleep(0.01)
        self._process.kill()
        self._process.wait()

    def run(self, *statements, database="postgres"):
        """Run statements as the superuser, and return the last one's rows."""
        rows = []
        with psycopg.connect(f"postgresql://postgres@127.0.0.1:{self.port}/{database}", autocommit=True) as db:
            for statement in statements:
                cursor = db.execute(statement)
                rows = cursor.fetchall() if cursor.description else []
        return rows

    def database(self, template="migrated"):
        """Create a database and return its URL. `blank` has pgvector but no store, and `template0` has neither."""
        name = f"test_{secrets.token_hex(6)}"
        self.run(f"CREATE DATABASE {name} OWNER bot TEMPLATE {template} STRATEGY file_copy")
        return self.url(name)

    def drop(self, url):
        self.run(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def url(self, name):
        return f"postgresql://bot:{PASSWORD}@127.0.0.1:{self.port}/{name}"


@contextmanager
def running(*, durable=False, options=()):
    """Give a new server. Unless it is `durable`, it does not wait for the disk."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Server(Path(folder), durable=durable, options=options)
        try:
            server.create()
            yield server
        finally:
            with suppress(AttributeError):
                server.stop()


def tables_holding(url, needle):
    """The names of the tables in which a query finds a text, in any case, or some bytes."""
    wanted = needle.lower() if isinstance(needle, str) else needle.hex()
    with closing(Connection(url)) as db:
        return [
            table.name
            for table in db.tables()
            if any(wanted in row[0].lower() for row in db.execute(f"SELECT t::text FROM {table.name} t"))
        ]
