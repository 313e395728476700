"""The URLs and the QR code that the console prints at startup."""

import io
import socket
from collections.abc import Mapping, Sequence
from ipaddress import ip_address
from typing import Any

import psutil
import qrcode
from yarl import URL


def format_console_urls(host: str, port: int, token: str) -> str:
    """Format one line per URL of a server that is bound to the IP address `host`.

    Unless the first URL is on loopback, its QR code follows, so that a phone can scan the token.

    >>> format_console_urls("127.0.0.1", 8080, "a-b")
    'The console is at http://127.0.0.1:8080/?token=a-b'
    """
    bound_address = ip_address(host)
    addresses = [host]
    if bound_address.is_unspecified:
        family = socket.AF_INET if bound_address.version == 4 else socket.AF_INET6
        addresses = list_local_addresses(psutil.net_if_addrs(), family)
    first_url, *other_urls = (
        str(URL.build(scheme="http", host=address, port=port, path="/", query={"token": token}))
        for address in addresses
    )
    lines = [f"The console is at {first_url}", *(f"and at {url}" for url in other_urls)]
    if not ip_address(addresses[0]).is_loopback:
        qr_code, output = qrcode.QRCode(border=2), io.StringIO()
        qr_code.add_data(first_url)
        qr_code.print_ascii(output, invert=True)
        lines.append(output.getvalue().rstrip("\n"))
    return "\n".join(lines)


def list_local_addresses(interfaces: Mapping[str, Sequence[Any]], family: int) -> list[str]:
    """Return the addresses of `family` in `interfaces`, with Wi-Fi first and loopback last."""
    candidates = [
        (ip_address(entry.address).is_loopback, not name.startswith("wl"), entry.address)
        for name, entries in interfaces.items()
        for entry in entries
        if entry.family == family and "%" not in entry.address  # a URL cannot hold a zone id
    ]
    return [address for *_, address in sorted(candidates, key=lambda candidate: candidate[:2])]
