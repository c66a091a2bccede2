val: images/val
names: [person, bicycle, dog]
