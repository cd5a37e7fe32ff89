// A list of challenges on the page. Each is { title, task, lesson, done, setUp }.
import { element, write } from "./text.js";

const listed = new Map(); // by list, the challenges that it now shows

/** `on` ties an action to an event. */
export function wireChallenges(on, list) {
  on(element(list), "click", ({ target }) => {
    if (target.matches("button")) listed.get(list)[[...element(list).children].indexOf(target.parentNode)].setUp();
  });
}

export function showChallenges(list, progress, challenges, hintFor = () => "") {
  if (listed.get(list) !== challenges) {
    element(list).replaceChildren(
      ...challenges.map(() => element("challenge").content.firstElementChild.cloneNode(true)),
    );
    listed.set(list, challenges);
  }
  challenges.forEach((challenge, index) => {
    const item = element(list).children[index];
    const action = challenge.done ? "Again" : "Set up";
    item.classList.toggle("done", challenge.done === true);
    write(item.querySelector("strong"), challenge.title);
    write(
      item.querySelector("span"),
      challenge.done ? `Done. ${challenge.lesson}` : challenge.task + hintFor(challenge),
    );
    write(item.querySelector("button"), action);
    item.querySelector("button").ariaLabel = `${action}: ${challenge.title}`;
  });
  write(progress, `${challenges.filter(({ done }) => done).length} of ${challenges.length} done`);
}
