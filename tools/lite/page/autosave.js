// Save every change, and let only one tab at a time edit a notebook.
import { STORAGE_NAME } from "./store.js";

const SAVE_DELAY_MS = 400;

/** Notify other tabs that this one now edits `name`. Resolves when another tab claims it. */
export function claimNotebook(name) {
  const channel = new BroadcastChannel(`${STORAGE_NAME} ${name}`);
  channel.postMessage("claim");
  return new Promise((resolve) => (channel.onmessage = resolve));
}

/** Save after each change, and pass the state to `reportState`. Returns a function that stops. */
export function startAutosave(context, store, reportState) {
  const abortController = new AbortController();
  const { signal } = abortController;
  let revision = 0;
  let savedRevision = 0;
  let pendingSave = null;

  async function saveChanges() {
    while (savedRevision < revision) {
      await new Promise((resolve) => setTimeout(resolve, SAVE_DELAY_MS));
      if (signal.aborted) return;
      const targetRevision = revision;
      await context.save();
      savedRevision = targetRevision;
    }
    store.deleteDraft(context.path);
    reportState("saved");
  }

  function handleChange() {
    revision++;
    reportState("saving");
    pendingSave ??= saveChanges()
      .catch(() => reportState("failed"))
      .finally(() => (pendingSave = null));
  }

  function handleUnload(event) {
    if (savedRevision === revision) return;
    try {
      store.writeDraft(context.path, context.model.toJSON());
    } catch {
      event?.preventDefault(); // over the localStorage quota, so the browser asks before unloading
    }
  }

  context.model.contentChanged.connect(handleChange);
  // A phone may discard a hidden page with no further event.
  document.addEventListener("visibilitychange", handleUnload, { signal });
  addEventListener("beforeunload", handleUnload, { signal });
  addEventListener("pagehide", handleUnload, { signal });
  reportState("saved");

  return async function stopAutosave() {
    context.model.contentChanged.disconnect(handleChange);
    abortController.abort();
    handleUnload();
    await pendingSave;
  };
}
