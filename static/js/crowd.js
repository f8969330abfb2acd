// The link stays on the page for anyone without scripts, and for anyone who comes back.
const wayBack = document.querySelector("a[data-follow]");
if (wayBack) location.assign(wayBack.href);

document.querySelector("[data-tick-all]")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[name=chosen]")) box.checked = target.checked;
});
