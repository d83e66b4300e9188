import { runConformanceTests } from "@durable-streams/server-conformance-tests";

// Vite overwrites a variable that is named BASE_URL.
runConformanceTests({ baseUrl: process.env.STREAMS_URL });
