"""One polite HTTP download: a named client, progress, a time-out and retries."""

from http import HTTPStatus
from time import sleep

import requests
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from mcnn import __version__
from mcnn.data import limits
from mcnn.errors import UserError

ATTEMPTS = 3
TIMEOUT_SECONDS = 20.0  # to connect, and between two chunks
_RATE_WINDOW_SECONDS = 60.0  # Zenodo counts a guest's requests by the minute
_LONGEST_WAIT_SECONDS = 120.0  # past this, the next source is the better bet
_USER_AGENT = f"mcnn/{__version__} (UCR time series benchmark)"  # Zenodo refuses the default one


def get(url: str, title: str | None = None) -> bytes:
    """The body at `url`, with a progress bar if it has a `title`."""
    for attempt in range(1, ATTEMPTS + 1):
        wait: float = attempt
        try:
            with requests.get(
                url, headers={"User-Agent": _USER_AGENT}, timeout=TIMEOUT_SECONDS, stream=True
            ) as response:
                if response.ok:
                    return _read_body(response, title)
            failure = f"HTTP {response.status_code}"
            if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
                wait = _requested_wait(response)
            elif response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
        except requests.Timeout:
            failure = "timed out"
        except requests.exceptions.ChunkedEncodingError:
            failure = "the download was cut short"
        except requests.RequestException as error:
            failure = f"the connection failed ({type(error).__name__})"
        if attempt == ATTEMPTS or wait > _LONGEST_WAIT_SECONDS:
            break
        sleep(wait)
    raise UserError(failure)


def _requested_wait(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, InvalidHeader):
        return _RATE_WINDOW_SECONDS


def _read_body(response: requests.Response, title: str | None) -> bytes:
    declared = response.headers.get("Content-Length", "")
    size = int(declared) if declared.isdecimal() else 0
    limits.check_bytes("the download", size)
    body = bytearray()
    with tqdm(desc=title, total=size, unit="B", unit_scale=True, disable=not title) as progress:
        for chunk in response.iter_content(2**16):
            body += chunk
            limits.check_bytes("the download", len(body))
            progress.update(len(chunk))
    return bytes(body)
