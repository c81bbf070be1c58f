// Where keyboard input goes: focus after a click, and undo.

const ANSWER_PLACEHOLDER = "YOUR ANSWER HERE"; // nbgrader's default

const findCell = (notebook, target) => notebook.widgets.find(({ node }) => node.contains(target));
const isAnswer = (cell) => Boolean(cell.model.metadata.nbgrader?.solution);

/**
 * Focus the editor of a Markdown cell on a double click, or on a single click if it is an answer.
 * Stock Jupyter stays in command mode, where typed letters insert and delete cells.
 */
export function enableClickToEdit(notebook) {
  notebook.node.addEventListener("click", ({ detail: clickCount, shiftKey, target }) => {
    const cell = findCell(notebook, target);
    if (!cell?.rendered || cell.model.metadata.editable === false) return;
    const isSelecting = shiftKey || !getSelection().isCollapsed;
    const isAnswerClick = isAnswer(cell) && !isSelecting && !target.closest("a, summary, button");
    if (!isAnswerClick && clickCount !== 2) return;
    setTimeout(() => {
      notebook.activeCellIndex = notebook.widgets.indexOf(cell);
      notebook.mode = "edit";
      cell.editor.focus();
    });
  });
}

/** Select an answer's placeholder when its editor gets the focus, so that typing replaces it. */
export function selectPlaceholderOnFocus(notebook) {
  notebook.node.addEventListener("focusin", ({ target }) => {
    const cell = findCell(notebook, target);
    if (!target.isContentEditable || cell?.model.sharedModel.source !== ANSWER_PLACEHOLDER) return;
    const end = { line: 0, column: ANSWER_PLACEHOLDER.length };
    cell.editor.setSelection({ start: { line: 0, column: 0 }, end });
  });
}

/**
 * Send the browser's own undo (its menu, a phone's gesture) to the focused cell's history.
 * The browser keeps one history for the whole page, so its undo would corrupt another cell.
 */
export function redirectNativeUndo(notebook) {
  const handleInput = (event) => {
    const action = { historyUndo: "undo", historyRedo: "redo" }[event.inputType];
    if (!action) return;
    event.preventDefault();
    if (notebook.activeCell?.editor?.hasFocus()) notebook.activeCell.editor[action]();
  };
  notebook.node.addEventListener("beforeinput", handleInput, { capture: true });
}
