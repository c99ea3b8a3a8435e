"""``airflow-lineage serve``: the page without Airflow."""

import argparse
import ipaddress
import socket
import sys

import uvicorn

from airflow_lineage_provider import delivery, settings
from airflow_lineage_provider.cli import CommandError
from airflow_lineage_provider.web.app import create_app, known_hosts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free port (default: %(default)s)")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a host name by which browsers may come"
    )


def run(args: argparse.Namespace) -> int:
    configured = settings.load()
    delivery.catch_up(configured)
    app = create_app(configured, known_hosts([args.host, *args.allow_host]))
    ipv6 = ":" in args.host
    try:
        listener = socket.create_server((args.host, args.port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CommandError(f"cannot listen on {args.host}, port {args.port}: {error}") from None
    address, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(address).is_loopback:
        print("The page has no login: whoever can reach this port sees all lineage and SQL.", file=sys.stderr)
    host = f"[{args.host}]" if ipv6 else args.host
    print(f"The lineage page is at http://{host}:{port}/ (Ctrl-C stops it)", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
    return 0
