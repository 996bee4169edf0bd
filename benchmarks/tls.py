"""HTTPS on loopback. Reading the trusted roots is part of a cold start, so it is kept in."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from postonce_sandbox.server import Server


class Identity:
    """A self-signed certificate for 127.0.0.1, good for a day."""

    def __init__(self, folder):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=postonce benchmarks")
        address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(minutes=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(address, critical=False)
            .sign(key, hashes.SHA256())
        )
        pem, private = serialization.Encoding.PEM, folder / "key.pem"
        private.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        self.certificate = folder / "certificate.pem"
        self.certificate.write_bytes(certificate.public_bytes(pem))
        self.usual_roots = folder / "roots.pem"
        """For a command. Reading all of the usual ones is part of each run."""
        self.usual_roots.write_text(
            Path(certifi.where()).read_text() + self.certificate.read_text()
        )
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.certificate, private)


class TlsServer(Server):
    def __init__(self, answer, identity):
        self._context = identity.context
        super().__init__(answer)
        self.url = self.url.replace("http:", "https:")

    def finish_request(self, request, client_address):
        try:
            with self._context.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, client_address)
        except ssl.SSLEOFError:
            return  # The function was stopped.
