"""A PostgreSQL and an S3 server on loopback, for the tests that need them."""

import os
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

PASSWORD = "c0rrect-h0rse"


@pytest.fixture(scope="session")
def postgres():
    """The URL of an empty database."""
    pytest.importorskip("sqlalchemy")
    pytest.importorskip("psycopg")
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    if not (control := shutil.which("pg_ctl") or shutil.which("pg_ctl", path=debian)):
        pytest.skip("PostgreSQL is not installed, so databases are tested on SQLite alone")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to be root
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)

        def run(*arguments):
            command = [control, "-D", "data", "-s", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        run("init", "-o", "-U ann -A password --pwfile password -E UTF8 --no-locale --no-sync")
        run("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("stop", "-m", "immediate")


@pytest.fixture(scope="module")
def bucket():
    """A file system on which s3://tables is empty. Every client is held to this server."""
    reason = "moto and s3fs are not installed, so object storage is not tested"
    moto, s3fs = (pytest.importorskip(name, reason=reason) for name in ("moto.server", "s3fs"))
    server = moto.ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        system = s3fs.S3FileSystem(
            key="testing", secret="testing", endpoint_url=settings["AWS_ENDPOINT_URL"]
        )
        try:
            system.mkdir("tables")
            yield system
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.stop()
