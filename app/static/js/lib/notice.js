// A short message at the foot of the screen, which screen readers announce.

const SECONDS = 6;
let timer;

export function notify(text) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => notice.replaceChildren(), SECONDS * 1000);
}
