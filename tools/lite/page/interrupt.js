// KeyboardInterrupt for a busy worker, on any static host.
//
// Pyodide polls element 0 of its interrupt buffer for a signal number. A SharedArrayBuffer would
// need HTTP headers that GitHub Pages cannot send, and a busy worker receives no messages. It can
// still read a blob URL synchronously, so the page requests an interrupt by revoking that URL.

const SIGINT = 2;
const POLL_INTERVAL_MS = 100;

function isReadable(url) {
  try {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.send();
    return true;
  } catch {
    return false;
  }
}

/** Return the buffer. Each call of its `enable` passes a new blob URL to `publishURL`. */
export function createInterruptBuffer(publishURL) {
  let url;
  let nextPollTime = Infinity;
  return {
    enable() {
      url = URL.createObjectURL(new Blob());
      if (!isReadable(url)) return; // blocked by the host's Content-Security-Policy
      nextPollTime = Date.now() + POLL_INTERVAL_MS;
      publishURL(url);
    },
    disable() {
      nextPollTime = Infinity;
      URL.revokeObjectURL(url);
    },
    get 0() {
      if (Date.now() < nextPollTime) return 0;
      const isRevoked = !isReadable(url);
      nextPollTime = isRevoked ? Infinity : Date.now() + POLL_INTERVAL_MS;
      return isRevoked ? SIGINT : 0;
    },
    set 0(_) {},
  };
}
