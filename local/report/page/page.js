"use strict";

const player = new Audio();
let playing = null;

function stop() {
  player.pause();
  playing?.setAttribute("aria-pressed", "false");
  playing = null;
}
player.onended = player.onerror = stop;

for (const button of document.querySelectorAll("[data-clip]")) {
  button.onclick = () => {
    const wasPlaying = playing === button;
    stop();
    if (wasPlaying) return;
    playing = button;
    button.setAttribute("aria-pressed", "true");
    player.src = button.dataset.clip;
    // The promise fails when the next click comes before the clip has begun.
    player.play().catch(() => {});
  };
}

for (const tabs of document.querySelectorAll(".tabs")) {
  const names = [...tabs.querySelectorAll(".tab-names button")];
  const panels = [...tabs.querySelectorAll(".panel")];
  const show = (chosen) => names.forEach((name, index) => {
    name.setAttribute("aria-pressed", index === chosen);
    panels[index].classList.toggle("away", index !== chosen);
  });
  names.forEach((name, index) => { name.onclick = () => show(index); });
  tabs.classList.add("live");
  show(0);
}
