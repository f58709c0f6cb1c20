// Package evals asks whether a model that has only dotcall's tools can do a job.
//
// A task is a prompt, the replies of a made-up API, and checks on what happened.
// RunTask lets a model drive the production server through an MCP client, with
// the Spy as the Fetcher, so no request of the model's leaves the process. The
// checks read the tool calls, the recorded requests and the answer. No model judges.
//
// Real models cost money, so they run only under the -models flag. Without it
// the model is a scripted stand-in on loopback, behind the same client. That
// checks the harness and the checks, and says nothing about any model.
//
// docs/evals.md has the commands.
package evals
