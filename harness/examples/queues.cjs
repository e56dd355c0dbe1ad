setTimeout(() => console.log('timer'), 5000);
Promise.resolve().then(() => console.log('microtask'));
process.nextTick(() => console.log('tick'));
