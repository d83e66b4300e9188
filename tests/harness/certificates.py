"""A certificate authority for tests. Its files last until the process exits."""

import datetime
import functools
import ipaddress
import itertools
from pathlib import Path
from typing import NamedTuple, Optional

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .process import scratch_dir

PEM = serialization.Encoding.PEM


class Identity(NamedTuple):
    """The files of a certificate, of its key, and of the authority that signed it."""

    certificate: Path
    key: Path
    authority: Path


def alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def distinguished(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


class Authority:
    def __init__(self) -> None:
        self.dir = scratch_dir()
        self.name = f"Authority {self.dir.name}"
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.file = self.dir / "authority.pem"
        self.file.write_bytes(self._sign(self.name, self.key, x509.BasicConstraints(True, None), 9))
        self._numbers = itertools.count()

    def _sign(
        self, name: str, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType, days: int
    ) -> bytes:
        end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days)
        return (
            x509.CertificateBuilder()
            .subject_name(distinguished(name))
            .issuer_name(distinguished(self.name))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(end - datetime.timedelta(10))
            .not_valid_after(end)
            .add_extension(extension, critical=False)
            .sign(self.key, hashes.SHA256())
            .public_bytes(PEM)
        )

    def issue(self, *hosts: str, days: int = 9, passphrase: Optional[bytes] = None) -> Identity:
        """For loopback, unless given other hosts. It is valid for the ten days up to `days`."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName(
            [alternative_name(host) for host in hosts or ("127.0.0.1", "localhost")]
        )
        lock: serialization.KeySerializationEncryption = serialization.NoEncryption()
        if passphrase:
            lock = serialization.BestAvailableEncryption(passphrase)
        stem = self.dir / str(next(self._numbers))
        files = Identity(stem.with_suffix(".crt"), stem.with_suffix(".key"), self.file)
        files.certificate.write_bytes(self._sign("A server", key, names, days))
        files.key.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))
        return files


@functools.cache
def loopback_identity() -> Identity:
    return Authority().issue()
