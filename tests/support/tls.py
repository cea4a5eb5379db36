"""Mock servers that use TLS with a private CA and require a client certificate."""

import ssl

import trustme

from tests.support.servers import JudgeServer, TargetServer


class _MutualTlsMixin:
    def __init__(self, authority):
        self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._context.verify_mode = ssl.CERT_REQUIRED
        authority.issue_cert("127.0.0.1").configure_cert(self._context)
        authority.configure_trust(self._context)
        super().__init__()
        self.url = self.url.replace("http", "https")

    def get_request(self):
        connection, address = super().get_request()
        return self._context.wrap_socket(connection, server_side=True), address


class TlsTargetServer(_MutualTlsMixin, TargetServer):
    pass


class TlsJudgeServer(_MutualTlsMixin, JudgeServer):
    pass


def create_certificate_authority(directory):
    """Create a CA, and write ca.pem, client.pem and client.key to `directory`."""
    authority = trustme.CA()
    client_certificate = authority.issue_cert("ci.example.invalid")
    directory.mkdir(parents=True, exist_ok=True)
    authority.cert_pem.write_to_path(directory / "ca.pem")
    client_certificate.cert_chain_pems[0].write_to_path(directory / "client.pem")
    client_certificate.private_key_pem.write_to_path(directory / "client.key")
    return authority
