"""What the methods that move free points share: epochs, sampling and distances, without torch."""
