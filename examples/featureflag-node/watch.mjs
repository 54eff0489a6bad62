// Prints the FeatureFlags of the kubeconfig's namespace, and then each change to them.
import * as k8s from '@kubernetes/client-node';

const config = new k8s.KubeConfig();
config.loadFromDefault();
const namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? 'default';
const flags = { group: 'flags.example.com', version: 'v1', namespace, plural: 'featureflags' };

// An informer lists, watches from there, and lists again if it falls too far behind.
const api = config.makeApiClient(k8s.CustomObjectsApi);
const path = `/apis/${flags.group}/${flags.version}/namespaces/${namespace}/${flags.plural}`;
const informer = k8s.makeInformer(config, path, () => api.listNamespacedCustomObject(flags));

for (const event of ['add', 'update', 'delete']) {
  informer.on(event, ({ metadata, spec }) => console.log(`${event} ${metadata.name} ${spec.rolloutPercent}%`));
}
informer.on('error', (error) => {
  console.error(error.message);
  process.exit(1);
});
await informer.start();
