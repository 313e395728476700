"""The URLs and the QR code that the console prints."""

from socket import AF_INET, AF_INET6
from types import SimpleNamespace

import cv2
import numpy as np

from ontogeny_tools.console.urls import format_console_urls, list_local_addresses

PIXELS_BY_CHARACTER = {"█": (1, 1), "▀": (1, 0), "▄": (0, 1), "\xa0": (0, 0)}
"""The upper and lower half of each character cell, where 1 is the foreground color."""


def test_loopback_address_has_no_qr_code():
    output = format_console_urls("127.0.0.1", 8080, "a-b")
    assert output == "The console is at http://127.0.0.1:8080/?token=a-b"


def test_qr_code_decodes_on_dark_background():
    output = format_console_urls("192.0.2.7", 8080, "uz1h-GEWLk-erS1-TLIgdQ")
    url_line, *qr_lines = output.split("\n")
    rows = [
        [PIXELS_BY_CHARACTER[character][half] for character in line]
        for line in qr_lines
        for half in (0, 1)
    ]
    image = np.pad(np.kron(rows, np.full((6, 6), 255)), 24).astype(np.uint8)
    assert f"The console is at {cv2.QRCodeDetector().detectAndDecode(image)[0]}" == url_line


def test_wifi_address_is_first_and_loopback_last():
    def make_entries(address):
        scoped_entry = SimpleNamespace(family=AF_INET6, address="fe80::1%eth0")
        return [SimpleNamespace(family=AF_INET, address=address), scoped_entry]

    addresses = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "wlan0": "192.0.2.7"}
    interfaces = {name: make_entries(address) for name, address in addresses.items()}
    assert list_local_addresses(interfaces, AF_INET) == ["192.0.2.7", "172.17.0.1", "127.0.0.1"]
    assert "http://127.0.0.1:81/?token=t" in format_console_urls("0.0.0.0", 81, "t")
