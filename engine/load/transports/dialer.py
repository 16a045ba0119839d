"""Opens TCP, Unix and TLS connections, and times them."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from time import perf_counter_ns
from typing import TypeVar

from ...model.errors import InputError
from ...model.run.records import UNKNOWN
from ...model.scenario.scenario import Connection
from ..protocol import Address, Target
from .tls import TlsLayer

P = TypeVar("P", bound=asyncio.Protocol)


def tls_context(connection: Connection) -> ssl.SSLContext:
    """Raises InputError for a name, file or cipher list that cannot be used."""
    try:
        connection.sni.encode("idna")
    except UnicodeError as error:
        raise InputError("this is not a host name", "connection.sni") from error
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2" if connection.http2 else "http/1.1"])
    if connection.tls_version:
        version = ssl.TLSVersion.TLSv1_2 if connection.tls_version == "1.2" else ssl.TLSVersion.TLSv1_3
        context.minimum_version = context.maximum_version = version
    field = "cacert"
    try:
        if connection.insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif connection.cacert:
            context.load_verify_locations(connection.cacert)
        else:
            context.load_default_certs()
        if connection.cert:
            field = "cert"
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(connection.cert, connection.key or None, password="")
        if connection.ciphers:
            field = "ciphers"
            context.set_ciphers(connection.ciphers)
            if not connection.tls_version:  # the list has no effect on TLS 1.3
                context.maximum_version = ssl.TLSVersion.TLSv1_2
    except OSError as error:
        reason = {
            "cacert": "is not a PEM certificate",
            "cert": "is not a PEM certificate with its matching, unencrypted key",
            "ciphers": "names no TLS 1.2 cipher that OpenSSL has",
        }[field]
        if not isinstance(error, ssl.SSLError):
            reason = f"{'or its key ' * bool(connection.key)}cannot be read: {error.strerror}"
        raise InputError(f"{getattr(connection, field)} {reason}", f"connection.{field}") from error
    return context


def new_socket(family: int, connection: Connection) -> socket.socket:
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        sock.setblocking(False)
        if family in (socket.AF_INET, socket.AF_INET6):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if connection.bind:
                sock.bind((connection.bind, 0))
        if connection.socket_buffer:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, connection.socket_buffer)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, connection.socket_buffer)
    except OSError:
        sock.close()
        raise
    return sock


class Dialer:
    def __init__(self, target: Target, connection: Connection, tls: ssl.SSLContext | None) -> None:
        self.origin, self.connection, self.tls = target.origin, connection, tls
        self.address: Address = target.addresses[0]
        self.connect_ns = 0  # how long the latest connect took

    async def connect(self, protocol: Callable[[], P]) -> tuple[P, int, int]:
        """The connected protocol, and how long connecting and the TLS handshake took."""
        loop, address = asyncio.get_running_loop(), self.address
        started_ns = perf_counter_ns()
        family = (
            socket.AF_UNIX if not address.port else socket.AF_INET6 if ":" in address.host else socket.AF_INET
        )
        sock = new_socket(family, self.connection)
        try:
            await (
                loop.sock_connect(sock, (address.host, address.port)) if address.port else self._join(sock)
            )
        except BaseException:
            sock.close()
            raise
        connected_ns = perf_counter_ns()
        self.connect_ns = connected_ns - started_ns
        attach = loop.create_connection if address.port else loop.create_unix_connection
        if self.origin.scheme == "http" or self.connection.proxy:
            return (await attach(protocol, sock=sock))[1], connected_ns - started_ns, UNKNOWN
        assert self.tls
        made = protocol()
        layer = TlsLayer(made, self.tls, self.connection.sni or self.origin.host)
        try:
            transport, _ = await attach(lambda: layer, sock=sock)
        except BaseException:
            layer.shaken.cancel()
            raise
        try:
            await layer.shaken
        except BaseException:
            transport.abort()
            raise
        return made, connected_ns - started_ns, perf_counter_ns() - connected_ns

    async def _join(self, sock: socket.socket) -> None:
        """A Unix socket whose queue is full says "try again", which event loops mistake for success."""
        while True:
            try:
                return sock.connect(self.address.host)
            except BlockingIOError:
                await asyncio.sleep(0.005)
