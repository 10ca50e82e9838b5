// The API's fields as a person meets them: their labels, and how what is typed is sent.

import { parseExactly } from "./json.js";
import { readList } from "./list.js";
import { ZONE, instant } from "./time.js";

// What is no number is left for the server to refuse.
const decimal = (text) =>
  /^\s*\d*[.,]?\d+\s*$/.test(text) ? Number(text.replace(",", ".")) : text;

const LIST = {
  hint: 'one, "two, with a comma"',
  read: readList,
  unread: 'has a name in quotes that cannot be read. Write it as one, "two, with a comma".',
};

// `unread` says what is wrong when `read` throws.
export const FIELDS = {
  owner_id: { label: "Owner" },
  page_id: { label: "Page" },
  statement_id: { label: "Line" },
  query: { label: "Question" },
  budget: {
    label: "Budget",
    options: { low: "Low: quickest", mid: "Mid: best search", high: "High: research agent" },
  },
  tags: { label: "Tags", ...LIST },
  tags_match: {
    label: "Pages must have",
    options: {
      any: "Any, or no tags",
      all: "All, or no tags",
      any_strict: "Any of them",
      all_strict: "All of them",
      exact: "Exactly these",
    },
  },
  conversation_id: { label: "Conversation" },
  document_id: { label: "Document" },
  speaker: { label: "Speaker" },
  metadata: {
    label: "Metadata",
    hint: '{"channel": "email"}',
    read: (text) => parseExactly(text.trim() || "{}"),
    unread: 'is not JSON. Write it as {"channel": "email"}.',
  },
  after: { label: "From", hint: "2025-03-01", isTime: true },
  before: { label: "Before", hint: "2025-04-01", isTime: true },
  containing: { label: "Containing", hint: "a phrase, in any case" },
  owner_ids: { label: "Other owners", ...LIST },
  page_ids: { label: "Only pages", ...LIST, hint: "their ids" },
  max_tokens: { label: "Max tokens", hint: "the server's default" },
  min_relevance: { label: "Min relevance", hint: "from 0 to 1", read: decimal },
  profile: {
    label: "Profile",
    options: { "": "Only what bears on it", true: "Whole, at the top" },
  },
  now: { label: "Today is", hint: "for “last week”", isTime: true },
  timezone: { label: "Time zone", hint: ZONE },
  recent_context: { label: "Recent context", hint: "what was said before" },
  user_message: { label: "User said", rows: 3 },
  assistant_message: { label: "Assistant said", rows: 3 },
  name: { label: "Name", hint: "what it is for" },
  write: { label: "May read and write", ...LIST, hint: "owners or prefixes: acme:*, ann" },
  read: { label: "May only read", ...LIST, hint: "owners or prefixes: help, public:*" },
  expires_at: { label: "Expires", hint: "never, or 2030-01-31", isTime: true },
  file: { label: "File" },
  encoding: { label: "Encoding of a text file", hint: "utf-8" },
  title: { label: "Title" },
  text: { label: "Text", rows: 8 },
  timestamp: { label: "When, if not now", hint: "2025-03-10 14:30", isTime: true },
  in_profile: {
    label: "In the profile",
    options: { "": "As GAM sees fit", true: "Always", false: "Never" },
    read: (text) => (text ? text === "true" : null),
  },
};

export const ROLES = {
  user: "User",
  assistant: "Assistant",
  system: "System",
  tool: "Tool",
  heading: "Heading",
};

export const FILTERS = [
  ...["tags", "tags_match", "after", "before"],
  ...["conversation_id", "document_id", "speaker", "metadata"],
];
export const LIMITS = [
  ...["max_tokens", "min_relevance", "owner_ids", "profile"],
  ...["now", "timezone", "recent_context", "page_ids"],
];
export const QUESTION = ["query", "budget", ...FILTERS, ...LIMITS];

export function picked(values, names) {
  return Object.fromEntries(
    names.filter((name) => values[name]).map((name) => [name, values[name]]),
  );
}

export function without(values, names) {
  return Object.fromEntries(Object.entries(values).filter(([name]) => !names.includes(name)));
}

/** Values from a form or from the address, as the API takes them. Throws if they make no sense. */
export function sendable(values) {
  const read = ([name, text]) => [name, readAs(FIELDS[name] ?? {}, text)];
  if (instant(values.after) >= instant(values.before))
    throw new Error("No time is in this range: “From” must be earlier than “Before”.");
  return Object.fromEntries(Object.entries(values).map(read));
}

export function readAs({ label, read, unread }, text) {
  try {
    return read ? read(text) : text;
  } catch {
    throw new Error(`${label}: ${unread}`);
  }
}
