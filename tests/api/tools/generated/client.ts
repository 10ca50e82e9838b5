// Memorize, research and forget through the types that openapi-typescript wrote to gam.d.ts.

import createClient from "openapi-fetch";
import type { paths } from "./gam.js";

const { GAM_URL, GAM_OWNER, GAM_API_KEY } = process.env;

const gam = createClient<paths>({
  baseUrl: GAM_URL,
  headers: { "X-GAM-Owner": GAM_OWNER, Authorization: `Bearer ${GAM_API_KEY}` },
});
const stored = await gam.POST("/memorize", { body: { user_message: "I moved to Porto." } });
const found = await gam.POST("/research", { body: { query: "Who moved to Porto?" } });
const refused = await gam.POST("/forget", { body: {} });
const forgotten = await gam.POST("/forget", { body: { all: true } });

// @ts-expect-error: the types know that a query is text.
const mistyped = () => gam.POST("/research", { body: { query: 1 } });

console.log(
  JSON.stringify({
    stored: stored.data?.page_id,
    found: found.data?.pages.map((page) => page.page_id),
    refused: refused.error?.detail,
    deleted: forgotten.data?.deleted,
  }),
);
