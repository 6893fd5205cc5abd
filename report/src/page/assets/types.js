// The data that `data.rs` writes, and the types that the scripts share. Only the type checker reads this file.
// Every time is in milliseconds since the run started.

/**
 * @typedef {object} RunData
 * @property {number} start When the run started, in milliseconds since 1970.
 * @property {number} now The latest time that anything has reached.
 * @property {number} calls
 * @property {number} missing How many of the oldest entries are not shown.
 * @property {Row[]} rows
 * @property {string[]} texts Requests, responses, events and output, each written as JSON.
 * @property {Record<string, Rule>} rules
 * @property {Finding[]} findings
 * @property {string} output The end of what the program printed.
 */

/**
 * A cluster with its parts, or what happened in an account and concerns no cluster.
 * @typedef {object} Row
 * @property {string} key It stays the same when new data arrives.
 * @property {string} account
 * @property {string | null} region
 * @property {number} now The row's own present.
 * @property {Lane[]} lanes The first lane of a cluster's row is the cluster's own.
 * @property {Item[]} items They are in order of time.
 */

/**
 * @typedef {object} Lane
 * @property {string} kind
 * @property {string} id
 * @property {string | null} name
 * @property {string | null} role
 */

/**
 * A state on a lane, a count of nodes, or a mark.
 * @typedef {object} Item
 * @property {string} key It is the entry's number, such as "#12", if the journal still has the entry.
 * @property {number} time
 * @property {ItemKind} kind
 * @property {string} title An operation, a state, or a few words on anything else.
 * @property {string} [result] What came of a call, or the reason for a state.
 * @property {string} [why] The cause of a failure, where AWS's own words do not give it.
 * @property {number} [lane] Only a state has one.
 * @property {[string, string][]} [facts]
 * @property {string} [rule]
 * @property {string} [workflow] The execution or the stack that made a call.
 * @property {{id: string, role: string, from: number, to: number}} [resize]
 * @property {NodeCount} [nodes]
 * @property {[number, number]} [repeats] How many more times a read got the same answer, and when it last did.
 * @property {number[]} [findings] The indices of the findings that cite this call.
 * @property {[string, number | null][]} [texts] Headings, each with the index of its text if that was kept.
 */

/**
 * @typedef {"read" | "forwarded" | "state" | "nodes" | "event" | "resize" | "write" | "refusal" | "fault" | "failure"}
 *   ItemKind
 */

/** @typedef {{master: number, core: number, task: number}} NodeCount */
/** @typedef {{about: string, basis: string, source: string, wayOut: string | null}} Rule */
/** @typedef {{check: string, message: string, why: string, advice: string}} Finding */

/**
 * One run of the page, and what the user has done with it.
 * @typedef {object} Run
 * @property {HTMLDetailsElement} element
 * @property {string} name It is in lower case, for the search.
 * @property {string} verdict A live run has none.
 * @property {boolean} isLive
 * @property {RunData | undefined} data It is parsed when it is first needed.
 * @property {Map<string, boolean>} folds Whether each thing that folds is open, by its key.
 * @property {Map<string, number>} windows The first item to show of each row that is not at its end.
 * @property {number} rowLimit How many rows to show.
 */

/** @typedef {{run: Run, row: Row, item: Item}} Place */
/**
 * A problem of a whole run, which has no place on a row. The selector finds the element that tells of it.
 * @typedef {{run: Run, selector: string, foldKey?: string}} RunProblem
 */
/** @typedef {Node | string | false | null | undefined} Child */
