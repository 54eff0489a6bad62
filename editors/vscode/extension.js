// Starts crdkit lsp. All the features are the server's.
const os = require("node:os");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;
let restarting = Promise.resolve();

async function start() {
  // Both settings have machine scope, so VS Code never takes them from a repository.
  const settings = vscode.workspace.getConfiguration("crdkit");
  const command = settings.get("path") || "crdkit";
  client = new LanguageClient(
    "crdkit",
    // The default working folder is the repository, where a relative command could find a program of its own.
    { command, args: ["lsp"], options: { cwd: os.homedir() } },
    {
      documentSelector: ["yaml", "helm", "json"].map((language) => ({ scheme: "file", language })),
      initializationOptions: { fetch: settings.get("fetch") },
    },
  );
  try {
    await client.start();
  } catch (error) {
    vscode.window.showErrorMessage(`Cannot start "${command} lsp": ${error}. Install crdkit, or set crdkit.path in your user settings.`);
  }
}

async function stop() {
  await client?.dispose().catch(() => {}); // it rejects if the server never started
  client = undefined;
}

// One restart waits for the last, so that two servers never run.
function restart() {
  restarting = restarting.then(stop).then(start);
  return restarting;
}

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.commands.registerCommand("crdkit.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("crdkit") && restart()),
  );
  return restart();
};

exports.deactivate = stop;
