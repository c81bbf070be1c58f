// The kernel's worker imports this module in place of Pyodide's. It downloads everything in
// parallel, and returns an interpreter with the packages installed.
import { createInterruptBuffer } from "./interrupt.js";
import { fetchOk } from "./utilities.js";

const PACKAGES_PATH = "/lib/packages.zip";

const fetchBytes = async (url) => (await fetchOk(url)).bytes();

export async function loadPyodide({ packages, archiveURLs, channelName, ...options }) {
  const channel = new BroadcastChannel(channelName); // read by execution.js
  try {
    const [pyodide, purePackages, ...archives] = await Promise.all([
      import(`${options.indexURL}pyodide.mjs`).then((module) => module.loadPyodide(options)),
      ...[`${options.indexURL}packages.zip`, ...archiveURLs].map(fetchBytes),
    ]);
    const extractDir = pyodide.runPython("__import__('site').getsitepackages()[0]");
    for (const archive of archives) pyodide.unpackArchive(archive, "zip", { extractDir });
    pyodide.FS.writeFile(PACKAGES_PATH, purePackages);

    const interrupts = createInterruptBuffer((interruptURL) => channel.postMessage({ interruptURL }));
    pyodide.pyimport("browser_kernel").start_kernel(PACKAGES_PATH, interrupts.enable, interrupts.disable);
    pyodide.setInterruptBuffer(interrupts);
    channel.postMessage({ kernelState: "ready" });
    return pyodide;
  } catch (error) {
    channel.postMessage({ kernelState: "failed" });
    throw error;
  }
}
