"""The life of the service's process: it starts, reloads its settings on SIGHUP, and drains when told to stop."""

import asyncio
import os
import signal
import socket
import ssl
from contextlib import closing, suppress

from pfc.errors import PfcError
from pfc.mcp.http.server import bind, listening
from pfc.mcp.serve import begin
from pfc.mcp.start import fill_closed_streams
from pfc.mcp.streams import log, log_fault
from pfc.service.app import Service
from pfc.service.settings import ServiceOptions, Settings, read_settings

_ENOUGH_DESCRIPTORS = 65536


def run_service(options: ServiceOptions) -> None:
    if os.name != "posix":
        raise PfcError("pfc serve needs Linux or macOS. On Windows, run it under WSL.")
    # Reading a long ledger takes a while. A reload that is asked for meanwhile must not end the process.
    hung_up = asyncio.Event()
    signal.signal(signal.SIGHUP, lambda *_: hung_up.set())
    fill_closed_streams()
    _allow_more_descriptors()
    settings = read_settings(options)
    host, listener = bind(options.listen)
    with listener, options.open_gateway() as (home, gateway):
        service = Service(home, gateway, host, listener.getsockname()[1])
        with closing(service):
            asyncio.run(_Run(service, options, settings).until_stopped(host, listener, hung_up))


def _allow_more_descriptors() -> None:
    """With the usual 1,024, the sessions of one upstream could leave none for the others."""
    import resource

    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENOUGH_DESCRIPTORS if most == resource.RLIM_INFINITY else min(most, _ENOUGH_DESCRIPTORS)
    if 0 <= now < wanted:
        with suppress(ValueError, OSError):  # The kernel may have a lower limit still.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


class _Run:
    def __init__(self, service: Service, options: ServiceOptions, settings: Settings) -> None:
        self._service, self._options, self._settings = service, options, settings

    async def until_stopped(self, host: str, listener: socket.socket, hung_up: asyncio.Event) -> None:
        stop = begin()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hung_up.set)
        await self._service.apply(self._settings)
        if tls := self._settings.tls:
            tls.sni_callback = self._use_latest_certificate
        async with listening(self._service, host, listener, stop, tls=tls):
            self._say_what_is_served("serving")
            reloading = asyncio.create_task(self._reload_when(hung_up))
            await stop.wait()
            reloading.cancel()
            self._service.readiness.is_stopping = True
            log("stopping")
            if notice := self._options.unready_for:
                stop.clear()  # A second signal cuts this short.
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), notice.total_seconds())
            await self._service.drain()

    async def _reload_when(self, asked: asyncio.Event) -> None:
        while await asked.wait():
            asked.clear()
            try:
                settings = await asyncio.to_thread(read_settings, self._options)
                await self._service.apply(settings)
            except Exception as cause:
                self._service.metrics.reload_failed.set(True)
                if not isinstance(cause, PfcError | OSError):
                    log_fault(cause)
                    cause = PfcError("The cause is an error in pfc.")
                log("reload-failed", reason=f"{cause} The earlier settings stay in force.")
            else:
                self._settings = settings
                self._service.metrics.reload_failed.set(False)
                self._say_what_is_served("reloaded")

    def _say_what_is_served(self, event: str) -> None:
        log(event, upstreams=list(self._settings.upstreams), page=self._service.page_address)

    def _use_latest_certificate(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        """Called in each handshake, whether or not the client names a host."""
        connection.context = self._settings.tls or connection.context
