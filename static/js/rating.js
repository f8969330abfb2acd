// Shortcuts, conditional questions, sliders and saving in place. Every page also works without this script.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const shownQuestions = (form) => all("[data-question]:not([hidden])", form);

function answerTo(question) {
  return question.querySelector(":checked, textarea, [type=number]")?.value ?? "";
}

function showWhatApplies(form) {
  for (const question of all("[data-after]", form)) {
    const earlier = form.querySelector(`[data-question="${question.dataset.after}"]`);
    question.hidden = earlier.hidden || !JSON.parse(question.dataset.shownFor).includes(answerTo(earlier));
  }
}

function markActive(form, active) {
  for (const question of all("[data-question]", form)) question.classList.toggle("active", question === active);
}

function markFirstUnanswered(form) {
  const questions = shownQuestions(form);
  markActive(form, questions.find((question) => !answerTo(question)) ?? questions.at(-1));
}

function connectSlider(slide) {
  const [range, number] = all("input", slide);
  const follow = () => {
    range.classList.toggle("unset", number.value === "");
    if (number.value === "") range.setAttribute("aria-valuetext", "No answer yet");
    else range.removeAttribute("aria-valuetext");
    range.value = number.value === "" ? 50 : number.value;
  };
  // A click on the very middle changes no value, and so fires no input event.
  for (const name of ["input", "click"]) {
    range.addEventListener(name, () => {
      number.value = range.value;
      number.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
  number.addEventListener("input", follow);
  range.hidden = false;
  follow();
}

function prepare() {
  all(".slide").forEach(connectSlider);
  all("[data-questions]").forEach(showWhatApplies);
  const form = document.querySelector("form[data-questions]");
  if (!form) return;
  markFirstUnanswered(form);
  const wrong = form.querySelector(".invalid :is(input, textarea, select)");
  if (wrong) wrong.focus();
  else form.focus({ preventScroll: true });
}

function answerByKey(form, key) {
  const question = form.querySelector(".question.active");
  const option = question && all("[data-key]:enabled", question).find((input) => input.dataset.key === key);
  if (!option) return false;
  option.checked = true;
  showWhatApplies(form);
  const questions = shownQuestions(form);
  const next = questions[questions.indexOf(question) + 1];
  (next?.querySelector("textarea, select, [type=number]") ?? form).focus({ preventScroll: true });
  markActive(form, next ?? question);
  next?.scrollIntoView({ block: "nearest" });
  return true;
}

// Shortcuts act only while the focus is in the form, and never while someone is typing.
document.addEventListener("keydown", (event) => {
  const form = event.target.closest("form[data-questions]");
  if (!form || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target.matches("textarea, select, [type=number]")) return;
  const key = event.key.toLowerCase();
  const instructions = document.getElementById("instructions");
  if (event.repeat && (key === "enter" || key.length === 1)) event.preventDefault();
  else if (key === "enter" && event.target === form) form.querySelector("[data-next]").click();
  else if (key === "i" && instructions) instructions.open = !instructions.open;
  else if (answerByKey(form, key)) event.preventDefault();
});

document.addEventListener("input", (event) => {
  const form = event.target.closest("[data-questions]");
  if (form) showWhatApplies(form);
});

// After a click the shortcuts move on, as they do after a key. Arrow keys also fire clicks, without detail.
document.addEventListener("click", (event) => {
  const form = event.target.closest("form[data-questions]");
  if (!form || event.target.type !== "radio" || !event.detail) return;
  showWhatApplies(form);
  markFirstUnanswered(form);
});

document.addEventListener("focusin", (event) => {
  const question = event.target.closest("form [data-question]");
  if (question) markActive(question.closest("form"), question);
});

async function saveInPlace(form) {
  const response = await fetch(form.getAttribute("action"), {
    method: "POST",
    body: new URLSearchParams(new FormData(form)),
    headers: { "X-Requested-With": "fetch" },
    signal: AbortSignal.timeout(70000),
  });
  const next = response.headers.get("Content-Location");
  if (response.status === 204) return location.assign(next);
  const page = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main.rating");
  if (!page || response.status >= 500) throw new Error(`Not saved: ${response.status}`);
  document.querySelector("main").replaceWith(page);
  if (next && next !== location.pathname) {
    history.pushState(null, "", next);
    scrollTo(0, 0);
  }
  prepare();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const warning = document.getElementById("not-saved");
  warning.hidden = true;
  try {
    await saveInPlace(form);
  } catch {
    warning.hidden = false;
  } finally {
    form.ariaBusy = "false";
  }
});

addEventListener("popstate", () => location.reload());
document.documentElement.classList.add("scripted");
prepare();
