// The server's errors, which are written for programmers, in the words of the forms.

import { FIELDS } from "./fields.js";

// What the server names, and no form has a field for.
const OTHERS = { search: "Owner", content: "Text", arguments: "Arguments", result: "Result" };
// A field at the start of a fault, such as `tags[2]` or `messages[0].tool_calls[1].result`.
const LEADING = /(?<=^|; )([a-z_]+)(?:\[\d+\])?(?:\.(?:tool_calls\[\d+\]\.)?([a-z_]+))?(?=:)/g;
const INNER = /`?\b([a-z]+_[a-z_]+)\b`?/g;
const PLAIN = [
  [/(?:String|Value|List) should have at most/g, "may have at most"],
  [/ after validation, not \d+/g, ""],
  [/Input should be a valid integer[^;]*/g, "must be a whole number"],
  [/Input should be a valid number[^;]*/g, "must be a number"],
  [/Input should be a valid UUID[^;]*/g, "holds something that is no page's id"],
  [/Input should be a valid dictionary/g, 'must be in braces, as in {"channel": "email"}'],
  [/Input should be less than or equal to/g, "must be at most"],
  [/Input should be greater than or equal to/g, "must be at least"],
  [/ISO 8601, such as [^;]*/g, "a form such as 2025-03-10 or 2025-03-10 14:30"],
  [/use \/forget/g, "choose Forget"],
];

export function reworded(message) {
  const labelled = message.replace(LEADING, leadingLabel).replace(INNER, (whole, name) => {
    return FIELDS[name] ? `“${FIELDS[name].label}”` : whole;
  });
  return PLAIN.reduce((text, [pattern, plain]) => text.replace(pattern, plain), labelled);
}

function leadingLabel(whole, name, part) {
  if (name === "messages" && part === "name") return FIELDS.speaker.label;
  return FIELDS[part ?? name]?.label ?? OTHERS[part ?? name] ?? whole;
}
