// What only the page of a running server has: how to reach the server, and news from it.

/** The page waits at least this many milliseconds before it asks for news again. */
const SHORTEST_PAUSE = 1000;
/** It also waits this many times as long as answers take, so that a large journal does not slow the server. */
const PAUSE_FACTOR = 4;
/** After this many milliseconds with no answer, the page says that it is behind. */
const PATIENCE = 3000;
const NO_ANSWER = "The server does not answer. This is the last that it said.";

/**
 * @param {Run} run
 * @param {RunData} data
 * @returns {HTMLElement}
 */
function connectionHelp(run, data) {
  const isEmpty = data.calls === 0;
  const variables = [
    `export AWS_ENDPOINT_URL=${location.origin} AWS_DEFAULT_REGION=us-east-1`,
    "export AWS_ACCESS_KEY_ID=fake AWS_SECRET_ACCESS_KEY=fake",
  ];
  // The two have different keys, so that the help folds away at the first call.
  const fold = { key: isEmpty ? "first help" : "help", className: "help", opensByItself: isEmpty };
  const summary = isEmpty ? "No calls yet. Point a client here, and its clusters will appear." : "Point a client here";
  return folding(run, fold, [summary], () => [
    element("p", {}, "For an AWS SDK or Terraform:"),
    element("pre", {}, variables.join("\n")),
    element("p", {}, "The AWS CLI also needs the flag, because version 1 ignores the variable for EMR:"),
    element("pre", {}, `aws emr list-clusters --endpoint-url ${location.origin}`),
  ]);
}

/**
 * @param {RunData} data
 * @returns {string}
 */
function liveStatus(data) {
  const clusters = counted(data.rows.filter(clusterOf).length, "cluster");
  return `live: ${clusters}, ${counted(data.calls, "call")}, ${timeText(data.now)} simulated`;
}

/**
 * Returns the server's present data, or undefined if it does not answer.
 * @returns {Promise<string | undefined>}
 */
async function fetchNews() {
  try {
    const response = await fetch(`timeline${location.search}`, { cache: "no-store" });
    return response.ok ? await response.text() : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} text */
function showStatus(text) {
  patchChildren(fixedElement("#status"), [text]);
  fixedElement("#status").classList.toggle("stale", text === NO_ANSWER);
}

/**
 * Keeps a run up to date for as long as the page is open.
 * @param {Run} run
 */
async function watch(run) {
  let latest = run.element.querySelector("script")?.textContent;
  let durations = [0, 0];
  for (;;) {
    const data = dataOf(run);
    showStatus(latest && data ? liveStatus(data) : NO_ANSWER);

    // One slow answer may be a server that was suspended. It takes two to show a large journal.
    const usualDuration = Math.min(...durations);
    const pause = Math.max(SHORTEST_PAUSE, PAUSE_FACTOR * usualDuration);
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const started = performance.now();
    const warning = setTimeout(showStatus, PATIENCE + 2 * usualDuration, NO_ANSWER);
    const news = await fetchNews();
    clearTimeout(warning);
    if (news && news !== latest) {
      run.data = parseRunData(news);
      render();
    }
    latest = news;
    durations = [durations[1], performance.now() - started];
  }
}
