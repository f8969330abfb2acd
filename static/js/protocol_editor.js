// Keeps the preview in step with the YAML, and shows which line the caret is on.

const editor = document.querySelector("textarea[data-preview]");
const previewButton = document.getElementById("preview");
const frame = document.querySelector("iframe[name=preview]");
let waiting;
let scrolled = 0;

function refresh() {
  scrolled = frame.contentWindow.scrollY || scrolled;
  editor.form.requestSubmit(previewButton);
}

editor.addEventListener("input", () => {
  clearTimeout(waiting);
  waiting = setTimeout(refresh, 500);
});
frame.addEventListener("load", () => frame.contentWindow.scrollTo(0, scrolled));
document.addEventListener("selectionchange", () => {
  const line = editor.value.slice(0, editor.selectionStart).split("\n").length;
  document.getElementById("line").textContent = `line ${line}`;
});

previewButton.hidden = true;
refresh();
