// Dropping files, and progress while they are sent. The form works without this.

const form = document.querySelector("form.drop");
const input = form.querySelector("input[type=file]");
const bar = form.querySelector("progress");
const warning = form.querySelector("[role=alert]");
const button = form.querySelector("button");
const SMALL = 5e6;
const MOST_FILES = 100;

function warn(text) {
  warning.textContent = text;
  warning.hidden = !text;
  bar.hidden = true;
  button.disabled = false;
}

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("over");
});
document.addEventListener("dragleave", () => form.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  form.classList.remove("over");
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    return warn("Pack the folder as a zip, or drop the files that are in it.");
  }
  input.files = event.dataTransfer.files;
  form.requestSubmit();
});

form.addEventListener("submit", (event) => {
  const files = [...input.files];
  const tooLarge = files.find((file) => file.size > Number(form.dataset.largest));
  if (tooLarge || files.length > MOST_FILES) {
    event.preventDefault();
    return warn(tooLarge ? `${tooLarge.name} is over the size limit.` : `Pack more than ${MOST_FILES} files as a zip.`);
  }
  if (files.reduce((sum, file) => sum + file.size, 0) < SMALL) return;

  event.preventDefault();
  warn("");
  bar.hidden = false;
  button.disabled = true;
  const request = new XMLHttpRequest();
  request.upload.addEventListener("progress", ({ loaded, total }) => (bar.value = loaded / total));
  request.addEventListener("error", () => warn("The connection broke, and nothing was stored. Try again."));
  request.addEventListener("load", () => {
    if (request.status === 413) return warn("The server, or a proxy before it, does not take this much.");
    if (request.status !== 200) return warn(`The server answered ${request.status}, and nothing was stored.`);
    const refusal = request.response.querySelector("main > .notice.error");
    if (refusal && request.responseURL === location.href) return warn(refusal.textContent);
    location.assign(request.responseURL);
  });
  request.open("POST", location.href);
  request.responseType = "document";
  request.send(new FormData(form));
});
