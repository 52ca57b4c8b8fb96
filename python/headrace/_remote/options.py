"""Turns the cloud options of Polars' plan into obstore's, by allow-list.

Both wrap the same Rust library. What Polars adds to it is followed here: its defaults, its
environment variables, and what it takes from the files in ~/.aws.
"""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from headrace._remote import providers
from headrace._remote.objects import Access

CONNECT_SECONDS = 10
SILENCE_SECONDS = 30
REQUEST_SECONDS = 600

_S3_OPTIONS = {
    "AccessKeyId": "access_key_id",
    "SecretAccessKey": "secret_access_key",
    "Token": "session_token",
    "Region": "region",
    "DefaultRegion": "default_region",
    "Endpoint": "endpoint",
    "S3Endpoint": "aws_endpoint_url_s3",
    "VirtualHostedStyleRequest": "virtual_hosted_style_request",
    "SkipSignature": "skip_signature",
    "RequestPayer": "request_payer",
    "S3Express": "s3_express",
    "MetadataEndpoint": "metadata_endpoint",
    "ImdsV1Fallback": "imdsv1_fallback",
}
_CLIENT_OPTIONS = {
    "AllowHttp": "allow_http",
    "AllowInvalidCertificates": "allow_invalid_certificates",
    "ConnectTimeout": "connect_timeout",
    "ReadTimeout": "read_timeout",
    "Timeout": "timeout",
    "Http1Only": "http1_only",
    "Http2Only": "http2_only",
    "PoolIdleTimeout": "pool_idle_timeout",
    "PoolMaxIdlePerHost": "pool_max_idle_per_host",
    "ProxyUrl": "proxy_url",
    "ProxyCaCertificate": "proxy_ca_certificate",
    "ProxyExcludes": "proxy_excludes",
    "UserAgent": "user_agent",
}
_FOR_WRITING = {
    "Checksum",
    "ConditionalPut",
    "CopyIfNotExists",
    "DisableTagging",
    "UnsignedPayload",
}
_PROVIDER_OPTIONS = {"region": "region", "endpoint_url": "endpoint"}
# For each file, the option that each of its entries gives.
_AWS_FILES = {
    "~/.aws/config": {"region": "region"},
    "~/.aws/credentials": {
        "aws_access_key_id": "access_key_id",
        "aws_secret_access_key": "secret_access_key",
        "aws_session_token": "session_token",
    },
}
_VARIABLES = {"endpoint": ["AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"]}


class UnknownOption(Exception):
    """Says why only Polars can reach the objects."""


def access_from(cloud_options: dict[str, Any] | None, *, is_s3: bool) -> Access:
    cloud_options = cloud_options or {}
    client = _client_defaults()
    retries = _retries(cloud_options.get("retry_config") or {})
    given = cloud_options.get("config") or {}
    if given.keys() - ({"Aws"} if is_s3 else set()):
        raise UnknownOption("these storage options are not supported")
    if not is_s3:
        return Access({}, client, retries, None)

    provider = cloud_options.get("credential_provider")
    description = None if provider is None else json.dumps(provider)
    config = {} if description is None else _from_provider(description)
    _add_from_files(config)
    for key, value in given.get("Aws", ()):
        group, name = next(iter(key.items())) if isinstance(key, dict) else (None, key)
        if group == "Client" and name in _CLIENT_OPTIONS:
            client[_CLIENT_OPTIONS[name]] = value
        elif group is None and name in _S3_OPTIONS:
            config[_S3_OPTIONS[name]] = value
        elif name not in _FOR_WRITING:
            raise UnknownOption(f"the storage option {name} is not supported")
    if not _is_set(config, "region") and not _is_set(config, "default_region"):
        if not _is_set(config, "endpoint") and "aws_endpoint_url_s3" not in config:
            raise UnknownOption("the bucket's region is not given; set aws_region")
        config["region"] = "us-east-1"
    return Access(config, client, retries, description)


def _from_provider(description: str) -> dict[str, str]:
    try:
        return {_PROVIDER_OPTIONS[k]: v for k, v in providers.options_of(description).items()}
    except Exception as error:  # Its message may hold anything.
        problem = f"the credential provider cannot be copied ({type(error).__name__})"
        raise UnknownOption(problem) from None


def _is_set(config: dict[str, str], option: str) -> bool:
    """obstore reads the environment itself."""
    variables = _VARIABLES.get(option, [f"AWS_{option.upper()}"])
    return option in config or any(name in os.environ for name in variables)


def _add_from_files(config: dict[str, str]) -> None:
    """As Polars does, this takes a file's first entry of each name, whatever its profile."""
    for path, entries in _AWS_FILES.items():
        text = ""
        with suppress(OSError, RuntimeError, UnicodeError):
            text = Path(path).expanduser().read_text()
        for entry, option in entries.items():
            if _is_set(config, option):
                continue
            if (found := re.search(rf"{entry}\s*=\s*([^\r\n]*)", text)) is None:
                break
            config[option] = found[1]


def _client_defaults() -> dict[str, Any]:
    def limit(kind: str, default: int) -> timedelta:
        return timedelta(seconds=_number(f"POLARS_HTTP_{kind}_TIMEOUT_SECONDS", 0) or default)

    return {
        "allow_http": True,
        "connect_timeout": limit("CONNECT", CONNECT_SECONDS),
        "read_timeout": limit("READ", SILENCE_SECONDS),
        "timeout": limit("REQUEST", REQUEST_SECONDS),
    }


def _retries(given: dict[str, Any]) -> dict[str, Any]:
    def number(name: str, default: float) -> float:
        value = given.get(name)
        return _number(f"POLARS_CLOUD_{name.upper()}", default) if value is None else float(value)

    def duration(name: str, milliseconds: int) -> timedelta:
        if (value := given.get(name)) is None:
            return timedelta(milliseconds=number(f"{name}_ms", milliseconds))
        return timedelta(seconds=value["secs"], microseconds=value["nanos"] // 1000)

    return {
        "max_retries": int(number("max_retries", 8)),
        "retry_timeout": duration("retry_timeout", 30_000),
        "backoff": {
            "init_backoff": duration("retry_init_backoff", 250),
            "max_backoff": duration("retry_max_backoff", 5000),
            "base": number("retry_base_multiplier", 2),
        },
    }


def _number(variable: str, default: float) -> float:
    try:
        return float(os.environ.get(variable, default))
    except ValueError:
        raise UnknownOption(f"{variable} is not a number") from None
