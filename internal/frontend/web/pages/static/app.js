// The dashboard's entry point. Pages enable its features with data- attributes, which each module lists.
//   data-enter   on <textarea>: Enter submits its form
//   data-zone    on <input>: its initial value is the browser's time zone
import { registerFormHandlers } from "./forms.js";
import { startLiveUpdates, refresh } from "./live.js";
import { showToast, formatTimes } from "./page.js";

const IME_KEY_CODE = 229;
const TIME_UPDATE_INTERVAL_MS = 5000;

/** @param {string} name @param {string} value */
function savePreference(name, value) {
  document.cookie = `sansheng-${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  savePreference("theme", root.dataset.theme);
}

/** @param {string} text */
async function copyToClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Plain HTTP beyond localhost has no navigator.clipboard.
  document.addEventListener("copy", (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  document.execCommand("copy");
}

document.addEventListener("click", async ({ target }) => {
  const data = target instanceof Element ? target.closest("button")?.dataset : undefined;
  if (data?.lang) {
    savePreference("lang", data.lang);
    location.reload();
  } else if (data?.themeSwitch !== undefined) {
    switchTheme();
  } else if (data?.copy) {
    await copyToClipboard(data.copy);
    showToast(data.done);
  }
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (target instanceof HTMLTextAreaElement && event.key === "Enter") {
    // Safari clears isComposing before the Enter that ends an IME composition, so only keyCode identifies it.
    const isPlainEnter = "enter" in target.dataset && !event.shiftKey && !event.isComposing && event.keyCode !== IME_KEY_CODE;
    // Ctrl+Enter is ambiguous in a form with several buttons, such as a ruling.
    if (isPlainEnter || ((event.ctrlKey || event.metaKey) && target.form?.querySelectorAll("button").length === 1)) {
      event.preventDefault();
      target.form?.requestSubmit();
    }
  } else if (event.key === "/" && target instanceof Element && !target.matches("input, textarea, select")) {
    const search = document.querySelector("[type=search]");
    if (search instanceof HTMLElement) {
      event.preventDefault();
      search.focus();
    }
  }
});

for (const field of document.querySelectorAll("[data-zone]")) field.setAttribute("value", Intl.DateTimeFormat().resolvedOptions().timeZone);
formatTimes(document);
setInterval(() => formatTimes(document), TIME_UPDATE_INTERVAL_MS);
registerFormHandlers(refresh);
startLiveUpdates();
