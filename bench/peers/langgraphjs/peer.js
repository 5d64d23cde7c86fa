// The court's pipeline in LangGraph.js, with SQLite checkpoints and every model call a durable task.
//
// flat is the Graph API: Send fans out the steps that are ready, and a superstep waits for all of them.
// tasks is the Functional API: each step waits only for its own dependencies.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { AIMessage, HumanMessage, SystemMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Annotation, END, entrypoint, Send, START, StateGraph, task } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

/** @typedef {{id: string, task: string, after?: string[], outputs: string[]}} Step */
/** @typedef {{steps: Step[]}} Plan */
/** @typedef {{op: string, id: string, text: string, plan?: Plan}} JobRequest */
/** @typedef {import("@langchain/core/messages").BaseMessage} Message */
/** @typedef {Record<string, string>} TextByStep */

/** @param {string} name */
const readJSON = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));
const prompts = readJSON("prompts.json");

/** @type {(job: string, path: string) => string} */
const readJobFile = (job, path) => readFileSync(join("out", job, path), "utf8");
/** @type {(job: string, steps: Step[]) => string} */
const formatOutputs = (job, steps) => steps.flatMap((step) => step.outputs.map((path) => `\n${path}:\n${readJobFile(job, path)}`)).join("");

/** @type {Record<string, import("@langchain/core/tools").StructuredToolInterface>} */
const tools = {
  write_file: tool(
    ({ path, content }, config) => {
      const file = join("out", config.configurable?.thread_id, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return `Wrote ${path}.`;
    },
    { name: "write_file", description: "Create a file, or replace it whole.", schema: z.object({ path: z.string(), content: z.string() }) },
  ),
  read_file: tool(({ path }, config) => readJobFile(config.configurable?.thread_id, path), {
    name: "read_file", description: "Read a file.", schema: z.object({ path: z.string() }),
  }),
  finish: tool(({ summary }) => summary, {
    name: "finish", description: "End the step. Call it in the same reply as your last writes.", schema: z.object({ summary: z.string() }),
  }),
};
const model = new ChatOpenAI({ model: "scripted" });
const modelWithTools = model.bindTools(Object.values(tools));
const checkpointer = SqliteSaver.fromConnString("checkpoints.db");

/** @type {(stage: string, request: JobRequest, context: string) => Promise<any>} */
const callOffice = async (stage, request, context) =>
  JSON.parse((await model.invoke([new SystemMessage(prompts[stage]), new HumanMessage(`${request.text}\n${context}`)])).text);

const runTurn = task("turn", async (/** @type {Message[]} */ messages) => {
  const reply = await modelWithTools.invoke(messages);
  /** @type {Message[]} */
  const added = [reply];
  for (const call of reply.tool_calls ?? []) added.push(await tools[call.name].invoke(call));
  return added;
});

/** @type {(request: JobRequest, plan: Plan, step: Step, reason: string) => Promise<string>} */
const runStep = async (request, plan, step, reason) => {
  const dependencyOutputs = formatOutputs(request.id, plan.steps.filter((other) => step.after?.includes(other.id)));
  /** @type {Message[]} */
  let messages = [new SystemMessage(prompts.execute), new HumanMessage(`${request.text}\n@step:${step.id} ${step.task} ${reason}${dependencyOutputs}`)];
  for (;;) {
    messages = [...messages, ...(await runTurn(messages))];
    const last = messages[messages.length - 1];
    if (last.name === "finish" || AIMessage.isInstance(last)) return last.text;
  }
};

/** @type {(request: JobRequest, plan: Plan) => Promise<TextByStep>} */
const inspect = async (request, plan) => {
  /** @type {{rework?: {step: string, reason: string}[]}} */
  const { rework = [] } = await callOffice("inspect", request, JSON.stringify(plan) + formatOutputs(request.id, plan.steps));
  return Object.fromEntries(rework.map(({ step, reason }) => [step, reason]));
};

function buildGraph() {
  const State = Annotation.Root({
    request: /** @type {typeof Annotation<JobRequest>} */ (Annotation)(),
    plan: /** @type {typeof Annotation<Plan>} */ (Annotation)(),
    step: /** @type {typeof Annotation<Step>} */ (Annotation)(),
    objections: /** @type {typeof Annotation<string[] | undefined>} */ (Annotation)(),
    rework: /** @type {typeof Annotation<TextByStep | undefined>} */ (Annotation)(),
    reports: /** @type {typeof Annotation<TextByStep>} */ (Annotation)({ reducer: (a, b) => ({ ...a, ...b }), default: () => ({}) }),
  });
  /** @type {(state: typeof State.State, nextNode: string) => Send[] | string} */
  const sendReadySteps = (state, nextNode) => {
    const steps = state.plan.steps.filter(({ id, after = [] }) => !state.reports[id] && after.every((other) => state.reports[other]));
    return steps.length ? steps.map((step) => new Send("execute", { ...state, step })) : nextNode;
  };
  return new StateGraph(State)
    .addNode("draft", async ({ request, objections = [] }) => ({ plan: await callOffice("draft", request, objections.join("\n")) }))
    .addNode("review", async ({ request, plan }) => ({ objections: (await callOffice("review", request, JSON.stringify(plan))).objections ?? [] }))
    .addNode("execute", async ({ request, plan, step, rework }) => ({ reports: { [step.id]: await runStep(request, plan, step, rework?.[step.id] ?? "") } }))
    .addNode("join", () => ({}))
    .addNode("inspection", async ({ request, plan }) => {
      const rework = await inspect(request, plan);
      return { rework, reports: Object.fromEntries(Object.keys(rework).map((id) => [id, ""])) };
    })
    .addConditionalEdges(START, (state) => (state.plan ? sendReadySteps(state, END) : "draft"))
    .addEdge("draft", "review")
    .addConditionalEdges("review", (state) => (state.objections?.length ? "draft" : sendReadySteps(state, END)))
    .addEdge("execute", "join")
    .addConditionalEdges("join", (state) => sendReadySteps(state, "inspection"))
    .addConditionalEdges("inspection", (state) => sendReadySteps(state, END))
    .compile({ checkpointer });
}

function buildEntrypoint() {
  const callOfficeTask = task("callOffice", callOffice);
  const inspectTask = task("inspect", inspect);
  return entrypoint({ name: "job", checkpointer }, async (/** @type {{request: JobRequest, plan?: Plan}} */ { request, plan }) => {
    /** @type {string[]} */
    let objections = [];
    while (!plan || objections.length) {
      plan = await callOfficeTask("draft", request, objections.join("\n"));
      objections = (await callOfficeTask("review", request, JSON.stringify(plan))).objections ?? [];
    }
    /** @type {Record<string, Promise<unknown>>} */
    const running = {};
    const execute = task("execute", async (/** @type {Plan} */ plan, /** @type {Step} */ step, /** @type {string} */ reason) => {
      await Promise.all((step.after ?? []).map((id) => running[id]));
      return runStep(request, plan, step, reason);
    });
    let pending = Object.fromEntries(plan.steps.map(({ id }) => [id, ""]));
    while (Object.keys(pending).length) {
      for (const step of plan.steps) if (step.id in pending) running[step.id] = execute(plan, step, pending[step.id]);
      await Promise.all(Object.values(running));
      pending = await inspectTask(request, plan);
    }
  });
}

/** @type {{invoke(input: any, config: object): Promise<unknown>}} */
const graph = process.argv[2] === "flat" ? buildGraph() : buildEntrypoint();
/** @param {Record<string, string>} fields */
const sendMessage = (fields) => console.log(`@bench ${JSON.stringify(fields)}`);
/** @type {Map<string, AbortController>} */
const running = new Map();

await checkpointer.getTuple({ configurable: { thread_id: "" } }); // opens the database as a run would
const sync = checkpointer.db.pragma("synchronous", { simple: true });
sendMessage({ description: `@langchain/langgraph ${readJSON("package.json").dependencies["@langchain/langgraph"]}, SQLite synchronous=${sync}` });
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {JobRequest} */
  const request = JSON.parse(line);
  if (request.op === "pause") {
    running.get(request.id)?.abort();
    continue;
  }
  const controller = new AbortController();
  running.set(request.id, controller);
  const config = { configurable: { thread_id: request.id }, recursionLimit: 1000, signal: controller.signal };
  graph
    .invoke(request.op === "resume" ? null : { request, plan: request.plan }, config)
    .then(() => sendMessage({ id: request.id }), (error) => sendMessage({ id: request.id, error: String(error) }))
    .finally(() => running.delete(request.id));
}
