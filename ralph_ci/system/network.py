"""Which certificate authorities are trusted, and which proxy is used, for every request that ralph-ci makes."""

import ipaddress
import os
import ssl
import urllib.request

import httpx
import truststore

from ralph_ci.core.errors import RalphError

CERTIFICATE_ADVICE = "Add its authority to the system's certificate store, or name its file in SSL_CERT_FILE."
# truststore reads SSL_CERT_FILE only on Linux. GitLab's runner names its server's authority in the second.
_AUTHORITY_FILES = ("SSL_CERT_FILE", "CI_SERVER_TLS_CA_FILE")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal")


class NetworkSettingError(RalphError):
    """A variable names a certificate file or a proxy that can't be used."""


def tls_context() -> ssl.SSLContext:
    """Trusts the system's certificate store, and the authorities that the environment names."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for variable in _AUTHORITY_FILES:
        path = os.environ.get(variable)
        if not path:
            continue
        try:
            context.load_verify_locations(path)
        except OSError as error:
            raise NetworkSettingError(
                f"{variable}={path} is no file of certificates ({error.strerror}). Correct it, or unset it."
            ) from None
    return context


def is_untrusted_certificate(error: BaseException | None) -> bool:
    """Goes by the type of what httpx has wrapped, since each system words the failure in its own way."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """The proxy that HTTP_PROXY, HTTPS_PROXY or ALL_PROXY names for `url`, unless NO_PROXY covers its host.

    httpx's own reading of NO_PROXY matches no address range, and raises for one of IPv6.
    """
    proxies = urllib.request.getproxies_environment()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or _is_exempt(url, proxies.get("no", "")):
        return None
    if "://" not in address:
        address = f"http://{address}"
    # The address may hold a password, so no message shows it.
    refusal = f"The proxy for {url.scheme} is no http:// or https:// address. Correct {url.scheme.upper()}_PROXY."
    try:
        proxy = httpx.URL(address)
    except httpx.InvalidURL:
        raise NetworkSettingError(refusal) from None
    if proxy.scheme == "https":
        return httpx.Proxy(proxy, ssl_context=tls_context())
    if proxy.scheme == "http":
        return httpx.Proxy(proxy)
    raise NetworkSettingError(refusal)


def is_local(host: str) -> bool:
    """Whether `host` is this machine or one beside it, such as a CI job's service, which no proxy could reach."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)


def _is_exempt(url: httpx.URL, no_proxy: str) -> bool:
    for entry in no_proxy.lower().replace(",", " ").split():
        if entry == "*" or _is_in_range(url.host, entry):
            return True
        name = entry.lstrip("*.")
        for host in (url.host, url.netloc.decode()):
            if host == name or host.endswith(f".{name}"):
                return True
    return False


def _is_in_range(host: str, entry: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False
